"""The host's side of an FPGA board: building its bitstream, uploading programs, and the console."""
