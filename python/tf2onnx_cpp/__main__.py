from tf2onnx_cpp.command import main

main()
