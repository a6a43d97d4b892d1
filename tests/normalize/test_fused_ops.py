"""Graphs that TensorFlow's own optimizers have rewritten."""

import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, positives, save, v1
from tensorflow.python.grappler import tf_optimizer
from tensorflow.python.tools import optimize_for_inference_lib

IMAGE = floats(2, 6, 5, 3)
MARGINS = [[0, 0], [1, 1], [2, 0], [0, 0]]


def check(graph, graph_def, fused_ops):
    assert fused_ops <= {node.op for node in graph_def.node}
    assert_same(convert(save(graph_def), *graph.flags)(IMAGE), graph.expected())


def test_optimize_for_inference():
    def network(x):
        x = tf.nn.conv2d(tf.pad(x, MARGINS, "REFLECT"), floats(3, 3, 3, 4), 1, "VALID")
        x = v1.image.resize_bilinear(x, [9, 8], align_corners=True)
        return tf.nn.conv2d(tf.pad(x, MARGINS, "SYMMETRIC"), floats(3, 3, 4, 2), 2, "SAME")

    graph = Frozen(network, IMAGE)
    graph_def = optimize_for_inference_lib.fuse_resize_and_conv(graph.graph.as_graph_def(), ["y0"])
    check(graph, graph_def, {"FusedPadConv2D", "FusedResizeAndPadConv2D"})


def test_grappler():
    def network(x):
        x = tf.nn.leaky_relu(
            tf.nn.bias_add(tf.nn.conv2d(x, floats(3, 3, 3, 4), 2, "SAME"), floats(4))
        )
        x = tf.nn.conv2d(x, floats(2, 2, 4, 4), 1, "VALID")
        statistics = floats(4), floats(4, seed=1), floats(4, seed=2), positives(4)
        x = tf.nn.relu6(v1.nn.fused_batch_norm(x, *statistics, is_training=False)[0])
        x = tf.nn.relu(tf.nn.bias_add(tf.reshape(x, [2, 16]) @ floats(16, 5), floats(5)))
        return tf.sin(tf.sqrt(x + 1))

    graph = Frozen(network, IMAGE)
    with graph.graph.as_default():
        meta_graph = v1.train.export_meta_graph()
    meta_graph.collection_def["train_op"].node_list.value.append("y0")
    for node in meta_graph.graph_def.node:
        node.device = "/device:CPU:0"
    graph_def = tf_optimizer.OptimizeGraph(v1.ConfigProto(), meta_graph)
    check(graph, graph_def, {"_FusedConv2D", "_FusedMatMul", "_UnaryOpsComposition"})
