"""The components of the datapath figure in Appendix C, one per file."""
