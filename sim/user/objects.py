"""A model that exists only in memory, as in a notebook: its parts, and a copy for the workers."""

import _thread
import dis
import functools
import hashlib
import io
import re
import sys
from annotationlib import ForwardRef
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import cloudpickle

from ..inputs import TrackerError
from .annotations import get_deferred_source, read_annotations
from .bytecode import normalize_bytecode, walk_instructions
from .generators import is_generator, library_generator
from .mentions import Mentions
from .parts import Parts, describe, is_installed

_CACHED = type(functools.cache(len))
_LOOK_UPS = ("globals", "eval", "exec", "query")  # these find a global by a name in a text
_UNCOPYABLE = (io.IOBase, _thread.LockType, _thread.RLock, WeakKeyDictionary)
# Notes that Python keeps about a class or a module, none of which change what it does.
_BOOKKEEPING = re.compile(
    "_abc_impl|__(annotate|annotate_func|annotations|annotations_cache|builtins|cached|classdictcell|"
    "conditional_annotations|dataclass_fields|dict|doc|file|firstlineno|loader|module|name|package|path|"
    "pydantic_(parent_namespace|serializer|setattr_handlers|validator)|signature|slotnames|spec|"
    "warningregistry|weakref)__"
)


def is_local(module: str | None) -> bool:
    """Whether this is the user's own module, or the notebook or script itself."""
    package = (module or "__main__").partition(".")[0]
    if package == "__main__" or module not in sys.modules:
        return True
    found = sys.modules[module]
    path = getattr(found, "__file__", None) or next(iter(getattr(found, "__path__", ())), "")
    return package != "tracker" and bool(path) and not is_installed(path)


class Survey:
    """All the code and values that an object can reach by name, with a digest for each."""

    def __init__(self, target: object) -> None:
        self.target, self.mentions = target, Mentions()
        self.parts: Parts = {}
        self._modules: set[str] = set()
        self._keys: dict[object, str] = {}
        self._queue: list[tuple[str, object, object]] = [("object:", target, target)]
        self._taken: set[str] = set()
        self.imported: set[str] = set()  # the user's modules that are imported inside a function
        self._scopes: list[tuple[FunctionType, dict[str, object]]] = []  # globals that only a text names
        self._generators: dict[int, object] = {}
        self._obstacle: TrackerError | None = None
        for key, content, _ in self._queue:  # which grows as it is read
            self._reading = key
            try:
                self.parts[key] = self._digest(content)
            except Exception as error:
                self.parts[key] = "uncopyable"
                self._obstacle = self._obstacle or _cannot_send(describe(key), error)

    def pickled(self) -> bytes:
        """By value, so that workers run what is in memory, whatever the files now say."""
        if self._obstacle:
            raise self._obstacle
        imported = {name: sys.modules[name] for name in self.imported}
        modules = [
            sys.modules[name]
            for name in self._modules & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value()
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Sender(content := io.BytesIO()).dump(
                (self.target, imported, self._scopes, [*self._generators.values()])
            )
        except Exception as error:
            raise _cannot_send("something", error) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return content.getvalue()

    def _digest(self, content: object) -> str:
        hashed = hashlib.sha256()
        _Hasher(SimpleNamespace(write=hashed.update), self).dump(content)
        return hashed.hexdigest()[:16]

    def stand_in(self, value: Any) -> object:
        """What to hash in place of a value whose pickle would change with the session, or else None."""
        if type(value) is str:
            self.mentions.add_text(value)
            return value.encode(errors="surrogatepass")  # equal texts may or may not be one object
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        if is_generator(value) and value is not library_generator(type(value)):
            self._generators[id(value)] = value
        # A generator's state does not count, because each run seeds it.
        if is_generator(value):
            return type(value).__name__
        if isinstance(value, _UNCOPYABLE) and value is not sys.stdout and value is not sys.stderr:
            self._obstacle = self._obstacle or _cannot_send(
                describe(self._reading), f"a {type(value).__name__}"
            )
            return type(value).__name__
        # The pickles of these two hold addresses in memory.
        if isinstance(value, _loaded_type("torch", "Tensor")):
            return [str(value.dtype), value.detach().cpu().double().numpy()]
        if isinstance(value, _loaded_type("scipy.spatial", "cKDTree")):
            return [value.data, value.leafsize, value.boxsize]
        if isinstance(value, _loaded_type("networkx", "Graph")):
            return [
                type(value),
                {name: each for name, each in vars(value).items() if not _is_view(name, each)},
            ]
        if isinstance(value, _CACHED):
            return [value.__wrapped__]
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            return [value.py_func, repr(value.targetoptions)]
        if isinstance(value, CodeType):
            self.mentions.names.update(name.partition(".")[0] for name in value.co_names)
            return normalize_bytecode(value)
        if source := get_deferred_source(value):
            return [source]
        if isinstance(value, TypeVar):  # cloudpickle gives each a random id
            return [value.__name__]
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition(value)
        return None

    def _definition(self, value: Any) -> str:
        if id(value) in self._keys:
            return self._keys[id(value)]
        if isinstance(value, ModuleType):
            module, name = value.__name__, value.__name__.rpartition(".")[2]
        elif isinstance(value, FunctionType):
            module, name = value.__globals__.get("__name__", "__main__"), value.__code__.co_qualname
        else:
            module, name = value.__module__, value.__qualname__
        if is_local(module):
            self._modules.add(module)
        else:
            self.mentions.names.update([module.partition(".")[0], name])
            # A library's wrapper can hold the user's function.
            if "<locals>" not in name:
                return f"{module}.{name}"
        return self._enqueue(
            id(value),
            f"{'class' if isinstance(value, type) else 'code'}:{name}",
            value,
            self._content(value, is_local(module)),
        )

    def _content(self, value: Any, local: bool) -> object:
        if not isinstance(value, FunctionType):
            members = {
                # Pydantic's notes on a class hold addresses in memory.
                name: re.sub(r"0x\w+|:\d{6,}", "", repr(each)) if name.startswith("__pydantic_") else each
                for name, each in vars(value).items()
                if not _BOOKKEEPING.fullmatch(name)
            }
            return getattr(value, "__bases__", ()), members, read_annotations(value)
        scope, code = value.__globals__, value.__code__
        used = list(walk_instructions(code)) if local else []
        read = [each.argval for each in used if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        if any(each.opcode in dis.hasname and each.argval in _LOOK_UPS for each in used):
            texts = " ".join(each.argval for each in used if isinstance(each.argval, str))
            quoted = {name: scope[name] for name in re.findall(r"\w+", texts) if name in scope}
            self._scopes.append((value, quoted))
            read += quoted
        read = [name for name in read if name in scope and name != "__name__"]
        imports = [each.argval for each in used if each.opname == "IMPORT_NAME"]
        modules = {name: sys.modules[name] for name in imports if name in sys.modules and is_local(name)}
        self.imported.update(modules)
        keys = [self._enqueue((id(scope), name), f"global:{name}", scope, scope[name]) for name in read]
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        defaults = value.__defaults__, value.__kwdefaults__, read_annotations(value)
        return code, arguments, defaults, value.__closure__, vars(value), keys, modules

    def _enqueue(self, identity: object, key: str, owner: object, content: object) -> str:
        if identity not in self._keys:
            while key in self._taken:
                key += "'"
            self._taken.add(key)
            self._keys[identity] = key
            self._queue.append((key, content, owner))  # the owner is kept, so that its id stays its own
        return self._keys[identity]


class _Hasher(cloudpickle.Pickler):
    def __init__(self, sink: object, survey: Survey) -> None:
        self.persistent_id = survey.stand_in
        super().__init__(sink)


class _Sender(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A cached function is pickled by name alone, and a worker has no notebook to find it in.
        if isinstance(value, _CACHED) and is_local(value.__module__):
            return functools.cache, (value.__wrapped__,)
        if is_generator(value) and value is library_generator(type(value)):
            return library_generator, (type(value),)
        if source := get_deferred_source(value):
            return ForwardRef, (source,)
        try:
            return super().reducer_override(value)
        except NameError:  # cloudpickle evaluates the annotations of a function that it pickles by value
            return super().reducer_override(_resolve_annotations(value))


def _resolve_annotations(function: FunctionType) -> FunctionType:
    """Return a copy of `function` whose `__annotations__` can be read even if a name is undefined."""
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    for name in ("__module__", "__name__", "__qualname__", "__doc__", "__kwdefaults__", "__dict__"):
        setattr(copy, name, getattr(function, name))
    copy.__annotations__ = read_annotations(function)
    return copy


def _loaded_type(module: str, name: str) -> Any:
    """For `isinstance`, without importing a library that the model does not use."""
    return getattr(sys.modules.get(module), name, ())


def _is_view(name: str, value: object) -> bool:
    """A NetworkX graph keeps these once it has been looked at."""
    return name == "__networkx_cache__" or (
        type(value).__module__.startswith("networkx.classes.") and "View" in type(value).__name__
    )


def _cannot_send(name: str, error: object) -> TrackerError:
    return TrackerError(
        f"The model uses {name}, which cannot be copied to a worker process ({error}). "
        "Make it inside the model, or put the model in a file and name it as FILE.py:OBJECT."
    )
