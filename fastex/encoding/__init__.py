"""From a set of local descriptors to one vector: Gaussian mixtures and Fisher vectors."""
