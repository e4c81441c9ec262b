"""Robust groups of samples: the ConsensusCluster paper."""
