"""name_kernels.py LLVM_BIN OBJECT: gives the kernels of clang's object the symbols that nvcc gives them.

The tests' C++ takes their addresses.
"""

import re
import subprocess
import sys

tools, path = sys.argv[1:]
MARK = "__device_stub__"
options = []
for symbol in subprocess.check_output([f"{tools}/llvm-nm", "--just-symbol-name", path], text=True).split():
    plain = re.sub(rf"(\d+){MARK}", lambda found: str(int(found[1]) - len(MARK)), symbol)
    if plain != symbol and symbol.startswith("_Z"):
        options.append(f"--redefine-sym={symbol}={plain}")
subprocess.check_call([f"{tools}/llvm-objcopy", *dict.fromkeys(options), path])
