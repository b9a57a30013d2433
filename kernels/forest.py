"""The votes of a forest of decision trees, held as flat arrays."""

from .runtime import Array, Output, kernel


@kernel
def vote(
    samples: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    leaf_classes: Array,
    leaf_shares: Array,
    out: Output,
) -> None:
    """Add to `out`, (n_samples, n_classes), the class shares of the leaf reached in each tree.

    A node with a column of −1 is a leaf, and its `children` bound its run of `leaf_classes` and
    `leaf_shares`. Any other sends a sample to its first child if that column is at most its
    threshold, and else to its second.
    """
    for root in roots:
        for i in range(len(samples)):
            node = root
            while columns[node] >= 0:
                is_above = samples[i, columns[node]] > thresholds[node]
                node = children[node, int(is_above)]
            for entry in range(children[node, 0], children[node, 1]):
                out[i, leaf_classes[entry]] += leaf_shares[entry]
