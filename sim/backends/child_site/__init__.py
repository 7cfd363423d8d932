"""On the PYTHONPATH of child processes while address space is limited."""
