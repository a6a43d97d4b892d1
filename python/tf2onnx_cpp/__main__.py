import sys

from tf2onnx_cpp.command import main

main(sys.argv[1:])
