"""Differentially private mechanisms, for simulation and not for publishing.

Their noise is seeded and floating-point, which an attacker can see through. To publish, use a
library such as OpenDP. Each takes an array of counts and ε, and gives a raw array of the same shape.
`sensitivity` is how many records one person may have, and divides ε. The domain is taken as public.
"""

from fastscore.mechanisms.agrid import agrid
from fastscore.mechanisms.ahp import ahp
from fastscore.mechanisms.dawa import dawa
from fastscore.mechanisms.gaussian import discrete_gaussian, gaussian
from fastscore.mechanisms.geometric import geometric
from fastscore.mechanisms.kdtree import kdtree
from fastscore.mechanisms.laplace import laplace
from fastscore.mechanisms.privelet import privelet

__all__ = ["agrid", "ahp", "dawa", "discrete_gaussian", "gaussian", "geometric", "kdtree", "laplace", "privelet"]
