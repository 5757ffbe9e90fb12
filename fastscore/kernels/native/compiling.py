"""Compiling a kernel: Numba turns it and its steps into LLVM, which is then optimised once for each target."""

import ctypes
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from fastscore.kernels import intrinsics
from fastscore.kernels.native.entry import write_entry
from fastscore.kernels.native.plain import numba_type
from fastscore.kernels.native.signatures import parameters_of
from fastscore.kernels.native.targets import Target, llvm

# Callers allocate, so kernels need not count references to the arrays that they slice.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """The LLVM of one function. Numba would optimise it and make machine code of it, and again in every caller."""

    codegen = SimpleNamespace(set_env=lambda _name, _environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        return 0


class _Pipeline(Compiler):  # type: ignore[misc]
    """Numba's usual passes, which end in a `_Library`. Those for closures and whole-array arithmetic are left out."""

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in (InlineClosureLikes, NopythonRewrites)]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Numba would compile a step again for each constant that it is passed. LLVM can fold those for less."""

    def get_call_template(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        plain_keywords = {name: types.unliteral(kind) for name, kind in keywords.items()}
        return super().get_call_template(tuple(map(types.unliteral, arguments)), plain_keywords)


def dispatcher_of(function: Callable[..., Any], *, is_inlined: bool) -> Any:
    """Return the object with which Numba compiles a function. Python cannot call it."""
    options = {**_OPTIONS, "nopython": True, "forceinline": is_inlined}
    return _Dispatcher(function, targetoptions=options, pipeline_class=_Pipeline)


_known_calls: dict[object, object] = {}


@contextmanager
def _remembering_calls() -> Iterator[None]:
    """Have Numba look up an operator or a built-in once for some types. It would try every template on each line."""
    context = cpu_target.typing_context
    resolve = context.resolve_function_type

    def resolve_once(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> object:
        has_only_types = all(isinstance(argument, types.Type) for argument in arguments)  # An index may be a value.
        if keywords or not has_only_types or isinstance(function, types.Dispatcher):
            return resolve(function, arguments, keywords)
        call = (function, *arguments)
        if _known_calls.get(call) is None:
            _known_calls[call] = resolve(function, arguments, keywords)
        return _known_calls[call]

    context.resolve_function_type = resolve_once
    try:
        yield
    finally:
        del context.resolve_function_type


def prepare() -> None:
    """Import all that Numba needs to compile."""
    with global_compiler_lock:
        cpu_target.typing_context.refresh()
        cpu_target.target_context.refresh()


def type_of_intrinsic(name: str) -> object:
    """Return Numba's type for a function of `intrinsics.py`."""
    return cpu_target.typing_context.resolve_value_type(getattr(intrinsics, name))


def optimised(function: Callable[..., Any], targets: Iterable[Target], *, keeps_gil: bool) -> list[Any]:
    """Return a kernel's LLVM, with its steps and its entry, as it is optimised for each target."""
    name = f"{function.__module__}.{function.__name__}"
    parameters = list(parameters_of(function).values())
    signature = tuple(map(numba_type, parameters))
    with global_compiler_lock, _remembering_calls():
        dispatcher = dispatcher_of(function, is_inlined=False)
        dispatcher.compile(signature)
        compiled = dispatcher.overloads[signature]
        entry = write_entry(compiled.target_context, compiled, name, parameters, keeps_gil=keeps_gil)
        module = llvm().parse_assembly(str(entry))
        module.link_in(compiled.library._get_module_for_linking())
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != name:
                value.linkage = "internal"
        module.verify()
        return [_optimise(module.clone(), target) for target in targets]


def compile_kernel(function: Callable[..., Any], targets: Sequence[Target], *, keeps_gil: bool) -> list[bytes]:
    """Return an object file for each target."""
    modules = optimised(function, targets, keeps_gil=keeps_gil)
    return [target.machine().emit_object(module) for target, module in zip(targets, modules, strict=True)]


def _optimise(module: Any, target: Target) -> Any:
    machine = target.machine()
    tuning = llvm().create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    tuning.slp_vectorization = False
    passes = llvm().create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    _check_needs(module)
    return module


def _check_needs(module: Any) -> None:
    """Refuse code that calls Numba's own library, which is absent where a cached kernel is loaded."""
    for function in module.functions:
        is_outside = function.is_declaration and not function.name.startswith("llvm.")
        if is_outside and not hasattr(ctypes.pythonapi, function.name):
            raise TypeError(f"A kernel may call only the C library, but this one needs {function.name}.")
