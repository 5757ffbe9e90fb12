"""`Lanes`: sixteen floats that kernels treat as one number, and `Mask`, its truth value.

Arithmetic and comparisons use the ordinary operators. The functions below take lanes or plain
floats, so one formula serves the vector and the scalar kernels. LLVM maps each operation to
whatever vector registers the processor has. `intrinsics.py` defines each function, and says what it does.
"""

from typing import Any, TypeAlias

from fastscore.kernels.jit import intrinsic

WIDTH = 16  # The number of lanes.
STOP_WINDOW = 32  # The number of bytes that `find_stops` looks at.
LEAF = WIDTH * WIDTH  # The number of records that `mark_few_unequal` looks at.

Lanes: TypeAlias = Any
Mask: TypeAlias = Any
Number: TypeAlias = Any  # Lanes or a float.

where = intrinsic("where")
larger = intrinsic("larger")
smaller = intrinsic("smaller")
magnitude = intrinsic("magnitude")
floor = intrinsic("floor")
sqrt = intrinsic("sqrt")
multiply_add = intrinsic("multiply_add")
exponent = intrinsic("exponent")
mantissa = intrinsic("mantissa")
spread = intrinsic("spread")
total_of = intrinsic("total_of")
bits_of = intrinsic("bits_of")
mask_of = intrinsic("mask_of")
count_ones = intrinsic("count_ones")
find_stops = intrinsic("find_stops")
mark_few_unequal = intrinsic("mark_few_unequal")
pointer = intrinsic("pointer")
read = intrinsic("read")
gather = intrinsic("gather")
write = intrinsic("write")
prefetch = intrinsic("prefetch")
call = intrinsic("call")
address_of = intrinsic("address_of")
flat = intrinsic("flat")
