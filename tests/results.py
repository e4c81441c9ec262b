"""A Clustering, seen per distinct sequence in the oracle's rank order."""

import oracles


def _ranks(result, reads):
    both = result.settings.both_strands
    rank = {sequence: i for i, sequence in enumerate(oracles.ranked(reads, both)[0])}
    return lambda read: rank[min(read, oracles.reverse_complement(read)) if both else read]


def _per_sequence(result, reads, values):
    rank = _ranks(result, reads)
    return [value for _, value in sorted({(rank(read), value) for read, value in zip(reads, values, strict=True)})]


def representatives(result, reads, level=0):
    leaders = list(map(_ranks(result, reads), result.levels[level].representatives.decoded()))
    return _per_sequence(result, reads, [leaders[label] for label in result.labels(level)])


def similarities(result, reads):
    return _per_sequence(result, reads, result.similarity.tolist())
