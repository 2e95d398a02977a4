"""Wheel-soil laws by name. Ours and users' are compiled alike, and called by their address."""

import math
from functools import cache
from typing import Annotated, cast

import numba
from llvmlite import ir
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.extending import intrinsic
from pydantic import AfterValidator

from sim_nodes.core.config import spell_plugin
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import callback
from sim_nodes.core.plugins import HINT, is_plugin, load_plugin
from sim_nodes.soil.state import (
    SIGNATURE,
    ContactState,
    Motion,
    SoilLaw,
    SoilValues,
    Traction,
    WheelValues,
)

_FAILED = Traction(*[math.nan] * len(Traction._fields))
DEFAULT = "load_number"
LAWS = {
    DEFAULT: "sim_nodes.soil.load_number:traction",
    "wong_reece": "sim_nodes.soil.textbook:wong_reece",
    "bekker": "sim_nodes.soil.textbook:bekker",
}
TEXTBOOK = ("wong_reece", "bekker")
MODELS = "the wheel-soil law: `load_number`, `wong_reece`, `bekker`, or `package.module:function`"


def _find(name: str) -> Dispatcher:
    if not is_plugin(name) and name not in LAWS:
        raise unknown_name("choice", name, [*LAWS, HINT])
    law = load_plugin(LAWS.get(name, name))
    if not isinstance(law, Dispatcher):
        raise InputError(f"'{name}' is not a Numba function: decorate it with `numba.njit`")
    return law


def checked_model(name: str) -> str:
    name = spell_plugin(name)
    _find(name)
    return name


ModelName = Annotated[str, AfterValidator(checked_model)]


def _guarded(law: SoilLaw) -> SoilLaw:
    """Wrap a user's law. No exception can leave a compiled loop, so one becomes NaN."""

    def guarded(
        soil: SoilValues,
        wheel: WheelValues,
        state: ContactState,
        motion: Motion,
        firmness: float,
        dt: float,
    ) -> Traction:
        try:
            a, b, c, d, e, f = law(soil, wheel, state, motion, firmness, dt)
        except Exception:
            return _FAILED
        return Traction(float(a), float(b), float(c), float(d), float(e), float(f))

    return guarded


@cache
def _compiled(law: Dispatcher) -> CFunc:
    if law.py_func.__module__.startswith("sim_nodes."):
        return callback(law.py_func, SIGNATURE, own=True)
    return callback(_guarded(cast(SoilLaw, law)), SIGNATURE, own=False)


def advice_on(name: str) -> str:
    """Return what to add to a failure that a user's law may have caused."""
    if not is_plugin(name):
        return ""
    return f". The law '{name}' must not raise, and must be finite at rest and in the air too"


def law_address(name: str) -> int:
    """Compile a law once, and return its address, which is good in this process alone."""
    try:
        return cast(int, _compiled(_find(name)).address)
    except KeyError as error:
        records = SoilValues, WheelValues, ContactState
        fields = [field for record in records for field in record.layout.names or ()]
        raise unknown_name(f"field, in the law '{name}':", error.args[0], fields) from None
    except (NumbaError, TypeError) as error:
        raise InputError(
            f"model: '{name}' cannot be compiled as `law(soil, wheel, state, motion, firmness, dt) "
            f"-> Traction`: {error}"
        ) from None


def _generate_call(
    context: BaseContext, builder: ir.IRBuilder, _: object, values: list[ir.Value]
) -> object:
    address = context.compile_internal(builder, _law_of, _LAW_OF, [values[1]])
    kinds = [context.get_value_type(kind) for kind in SIGNATURE.args]
    function = ir.FunctionType(context.get_value_type(SIGNATURE.return_type), kinds)
    return builder.call(builder.inttoptr(address, function.as_pointer()), values)


def _law_of(wheel: WheelValues) -> int:
    return wheel.law


def _type_call(
    _: object,
    soil: object,
    wheel: object,
    state: object,
    motion: object,
    firmness: object,
    dt: object,
) -> object:
    return SIGNATURE, _generate_call


_LAW_OF = numba.int64(SIGNATURE.args[1])
call_law = cast(SoilLaw, intrinsic(_type_call))
"""For kernels only: call the law whose address is in `wheel.law`."""
