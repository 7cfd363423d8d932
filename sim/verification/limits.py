"""The limits of the proof, which docs/verification.md states. Importing this does not need z3."""

DEFAULT_MAX_CYCLES = 128  #: in a step, besides those spent waiting
MAX_ACCESS_COUNT = 32  #: in a step of the semantics
MAX_HARDWARE_PATH_COUNT = 300
MAX_SEMANTICS_PATH_COUNT = 2000
MAX_SEMANTICS_PATH_DEPTH = 100
SOLVER_TIMEOUT_SECONDS = 300  #: for one query
