"""Binary patterns: LBP, MRRD and their relatives."""

lazy from .thresholded import CLBP, LTP
lazy from .transformers import LBP, MRRD, PyramidLBP, RadialDifferenceLBP, RadialMeanLBP

__all__ = ["CLBP", "LBP", "LTP", "MRRD", "PyramidLBP", "RadialDifferenceLBP", "RadialMeanLBP"]
