"""Algorithm 3 on Pig in local mode, against a script with the same jobs and no UDF."""

import os

from harness import HERE, MRMC, Bench, main, row

from mrmc.launcher.pig import runtime


def algorithm3(bench: Bench) -> None:
    reads = bench.unpacked("53R.fasta", "amplicon/sogin/53R.fasta.gz")
    os.environ["PATH"] = os.pathsep.join([str(MRMC.parent), os.environ["PATH"]])
    # Pig refuses to overwrite, so each run starts by removing the last one's output.
    bare = ["sh", "-c", 'rm -rf pig-out && exec "$@"', "sh", runtime.find_pig(), "-x", "local"]
    for parameter in (f"INPUT={reads.name}", "OUTPUT1=pig-out/hierarchical", "OUTPUT2=pig-out/greedy"):
        bare += ["-param", parameter]
    launched = [MRMC, "pig", reads, "-o", "pig-result", "--force"]
    bench.time(*launched)  # compiles the kernels
    baseline = bench.typical(*bare, HERE / "no_udfs.pig")
    row("53R on Pig, local mode", "time, largest process", "times the script with no UDF")
    row("---", "---", "---")
    row("the same jobs with no UDF", baseline, "1.0")
    for name, command in {"algorithm3.pig": [*bare, runtime.SCRIPTS / "algorithm3.pig"], "mrmc pig": launched}.items():
        timing = bench.typical(*command)
        row(name, timing, f"{timing.seconds / baseline.seconds:.1f}")


if __name__ == "__main__":
    main(algorithm3)
