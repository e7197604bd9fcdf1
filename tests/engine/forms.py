"""Call something with the engine in one of its two forms."""

import math

import pytest

from hfrl_lib._engine import compiler, jit


def compiled(work):
    compiler.compile_all()
    compiler.load_what_is_ready()
    assert all(kernel.compiled for kernel in jit.KERNELS)
    return work()


def plain(work):
    """Plain Python checks every index, and here also the type of every array passed in."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "PATIENCE", math.inf)
        for kernel in jit.KERNELS:
            patch.setattr(kernel, "compiled", checking_types(kernel))
        return work()


def checking_types(kernel):
    import numba

    def writable(argument):
        if isinstance(argument, tuple):
            return type(argument)(*map(writable, argument))
        return argument.copy(order="K") if hasattr(argument, "flags") else argument

    def contiguous(argument):
        if isinstance(argument, tuple):
            return all(map(contiguous, argument))
        return argument.flags.c_contiguous if hasattr(argument, "flags") else True

    def call(*arguments):
        assert all(map(contiguous, arguments)), kernel.function
        assert tuple(numba.typeof(writable(x)) for x in arguments) == signature
        return kernel.function(*map(jit.plain, arguments))

    signature = compiler._signature(kernel)
    return call
