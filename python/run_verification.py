"""What the binary starts. It sits beside the package, which need not be installed."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("Python 3.9 or newer is needed")
    sys.path.insert(0, os.path.dirname(__file__))
    from tf2onnx_cpp.verification.main import main

    main()
