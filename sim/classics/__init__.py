"""The models of Budhraja, Gao and Oates, "Using Neural Networks for Programming by Demonstration".

"The authors" are theirs, and rules that the paper leaves out follow their repository, karanbudhraja/PABMD.
Numba and OpenCV are imported where they are used, so that a command with nothing to simulate does not
pay for loading them.
"""

from ..contract import Model
from .aids import Aids
from .civil_violence import CivilViolence
from .equations import Arm, Sine
from .eum import ExpectedUtility
from .fire import Fire
from .flocking import Flocking
from .schelling import Schelling
from .turbulence import Turbulence

CLASSICS: list[Model] = [
    Fire(),
    Schelling(),
    Turbulence(),
    ExpectedUtility(),
    Aids(),
    Flocking(),
    CivilViolence(),
    Sine(),
    Arm(),
]
