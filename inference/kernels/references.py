"""Named tuples of arrays, passed to a kernel's steps as one pointer.

Numba passes each field of each array on its own, which makes hundreds of arguments for a step, and
most of the time of compiling it. Once the steps are inlined, LLVM removes the pointer again.
"""

import zlib
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"crosstopic.reference({target})")

    @property
    def key(self) -> Any:
        return self.target

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return f"reference{zlib.crc32(self.name.encode())}", ()  # or it would spell every field


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    position = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, position))


@intrinsic  # type: ignore[untyped-decorator]
def by_reference(_: Any, fields: Any) -> Any:
    """Return a stand-in with a named tuple's fields, which lasts until the caller returns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(fields)(fields), emit
