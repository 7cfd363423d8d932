"""What a `Computer` needs around it on an FPGA: RAM, a serial port and a way to load programs."""
