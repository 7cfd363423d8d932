"""PennSim's display: ordinary RAM from xC000 to xFDFF, shown as 128 x 124 pixels."""

from lc3hw.extensions import Extension, Framebuffer

extension = Extension("video", framebuffer=Framebuffer(0xC000, width=128, height=124))
