import sys

from tf2onnx_cpp.command import main

main(["convert", *sys.argv[1:]])
