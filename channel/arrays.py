"""Names for the array types that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Wholes: TypeAlias = NDArray[np.uint64]
Array: TypeAlias = NDArray[Any]
