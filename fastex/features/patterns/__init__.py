"""Binary patterns: LBP, MRRD and their relatives."""

lazy from .transformers import CLBP, LBP, LTP, MRRD, PyramidLBP, RadialDifferenceLBP, RadialMeanLBP

__all__ = ["CLBP", "LBP", "LTP", "MRRD", "PyramidLBP", "RadialDifferenceLBP", "RadialMeanLBP"]
