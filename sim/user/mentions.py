"""What a model's code mentions: the only sign of the inputs that Python does not see it read."""

import ast
import glob
import os
import re
from dataclasses import dataclass, field

# These can open a file of any kind in compiled code or in another process, where no audit hook reaches.
_OWN_READERS = re.compile(
    "concurrent|ctypes|cv2|dask|duckdb|geopandas|igraph|joblib|multiprocessing|nl4py|polars|pyarrow|"
    "pynetlogo|subprocess|system"
)
# Without one of those, these are opened by Python, if they are read at all.
_SEEN = re.compile(r".*\.(csv|gif|html|jpe?g|json|log|md|mp4|np[yz]|pdf|pkl|png|svg|toml|tsv|txt|xlsx|ya?ml)")
_WRITES = re.compile("to_|write|save|dump|sink|im(write|save)")
_FILE = re.compile(r"(?:\w+:///|file:)?([^\0\n?]{0,200}\.[A-Za-z]\w{0,10}|\./[\w./-]{1,200})(?:\?.*)?")
_FOLDER = re.compile(r"[\w./ -]{0,200}\w/?")
_MOST_TEXTS = 5_000  # more than code has: the rest is data


@dataclass
class Mentions:
    names: set[str] = field(default_factory=set)  # of modules, functions and attributes
    texts: set[str] = field(default_factory=set)  # as glob patterns, with * for each gap in an f-string

    def add(self, tree: ast.Module, model: str) -> None:
        """Leaves out where results are written, and a `main` that only the `__main__` block calls."""
        is_called = model == "main" or any(getattr(each, "id", "") == "main" for each in ast.walk(tree))
        waiting: list[ast.AST] = [
            each for each in tree.body if is_called or getattr(each, "name", "") != "main"
        ]
        while waiting:
            children = list(ast.iter_child_nodes(node := waiting.pop()))
            match node:
                case ast.Constant(str(text)):
                    self.add_text(text)
                case ast.JoinedStr(pieces):
                    known = [str(each.value) if isinstance(each, ast.Constant) else "*" for each in pieces]
                    self.texts.add("".join(known))
                    children = [each for each in children if not isinstance(each, ast.Constant)]
                case ast.Call() if _is_write(node):
                    children = [
                        each for each in children if not isinstance(each, ast.Constant | ast.JoinedStr)
                    ]
                case ast.alias(name) | ast.ImportFrom(str(name)) | ast.Attribute(attr=name):
                    self.names.add(name.partition(".")[0])
            waiting += children

    def add_text(self, text: str) -> None:
        if len(text) < 250 and len(self.texts) < _MOST_TEXTS:
            self.texts.add(glob.escape(text).replace("[?]", "?"))

    def variables(self) -> set[str]:
        return self.texts & os.environ.keys() if self.names & {"environ", "getenv"} else set()

    def may_be_unseen(self, name: str) -> bool:
        """Whether the code could read a file of this name without Python's knowing."""
        is_usual = _SEEN.fullmatch(name.lower())
        return not name.endswith(".py") and (not is_usual or any(map(_OWN_READERS.fullmatch, self.names)))

    def files(self) -> set[str]:
        """Patterns for such files. An ending alone, as in `name + ".h5"`, stands for all that have it."""
        names = {found[1] for text in self.texts if (found := _FILE.fullmatch(text))}
        # A folder of these is read as one table.
        if any(re.match("(read|scan)_parquet|parquet", name) for name in self.names):
            names |= {f"{folder}/**/*.parquet" for folder in self.folders()}
        return {re.sub(r"^(?=\.\w+$)", "*", name) for name in names if self.may_be_unseen(name)}

    def folders(self) -> set[str]:
        return set(filter(_FOLDER.fullmatch, self.texts))


def _is_write(call: ast.Call) -> bool:
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    values = [*call.args, *(keyword.value for keyword in call.keywords)]
    modes = [each.value for each in values[1:] if isinstance(each, ast.Constant)]
    opens = name in ("open", "File", "Dataset") and any(mode in ("w", "wb", "a", "ab", "x") for mode in modes)
    return opens or (isinstance(call.func, ast.Attribute) and bool(_WRITES.match(name)))
