"""The two papers' experiments. Each cell has our figure, and the printed one in brackets."""


def beside(ours, printed=None):
    return f"{ours:.1f}" + ("" if printed is None else f" ({printed:.1f})")
