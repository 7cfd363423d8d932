"""Facts of the LC-3 instruction set (Patt and Patel, Appendix A), 2nd and 3rd editions.

The package exports `encodings` and `memory_map`. Mnemonics are in `instruction_table`.
"""

from lc3hw.isa.encodings import *  # noqa: F403
from lc3hw.isa.memory_map import *  # noqa: F403

EDITIONS = (2, 3)
