"""A sample for each reader of text_fuzzer.cc, after the letter that chooses it."""

import onnx.parser
from fuzz.seeding import write_seeds

STATE = 'model_checkpoint_path: "/runs/../model.ckpt-?????-of-?????"\r\nlast_preserved_timestamp: 1'
IR = r"""graph(%x: float32[batch,3,?], %y: int64[...]) {
  %c = Constant() {value=float32[2,2]{1.5}}  # A comment
  %s = Constant() {value=string[2]{"a\n", ""}}
  %a, %b = Op(%x, _, %c) {i=[1,-2], f=0.5, b=true, t=[bool], s=shape[2], g=@f} : bool[], int8[2]
  return %a, %b
}"""
PATCH = """{"format_version": 1, "patches": [
  {"node": "y", "inputs": {"c": [[1], [2]], "2": 7, "3": "inf", "4": ["a"]}, "comment": ""},
  {"node": "y", "attributes": {"i": 2, "b": false, "f": 1e3, "s": "a"}},  // A comment
  {"node": "y", "attributes": {"is": [1, -2], "fs": [0.5], "ss": ["a"]}},
  {"node": "f", "attributes": {"shape": [-1, 3]}},
  {"node": "c", "attributes": {"value": [3]}}
]}"""
ONNX = """<opset_import: ["": 15]> model (float16[n, 2] x, bool c) => (float[] y)
  <float[1] w = ["location": "weights"]> {
  y = If(c) <then_branch = branch () => (float[] z) { z = Cast<to = 1>(x) }>
}"""

write_seeds([
    b"sx:0[batch, 224,-1,None], y ,z[]",
    b"kb=true",
    b"kb:1=[[1, 2], [3, -4]]",
    b"kf=0.5",
    b"kf:1=word",
    b"p" + PATCH.encode(),
    b"x" + onnx.parser.parse_model(ONNX).SerializeToString(),
    b"nconv:0/perm_0_2_1",
    b"oMyOp:my.domain",
    b"dcom.microsoft:1",
    "v120100pear\r\nété\nfig".encode(),
    b"v432313a,1,2\n3,4,5\n",
    b"v3423001,0.5\n-2,1e3\n",
    b"c" + STATE.encode(),
    b"c" + STATE.encode("utf-16"),
    b"e" + "é😀".encode("utf-16"),
    b"e" + "é😀".encode("utf-32"),
    r"r(?i)([^]a-z\d\p{Lu}[:punct:]\x41-\x{e9}é\n-]+)".encode(),
    rb"r(?:<br />|[Tt]he|\.\s)+",
    rb"r \0\\\1",
    b"i" + IR.encode(),
])  # fmt: skip
