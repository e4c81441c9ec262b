"""The statistics against vegan and R's own tests; the controls; and `mrmc report`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from browser import new_page
from scipy.cluster.hierarchy import linkage
from skbio import TreeNode
from skbio.diversity import beta_diversity
from studies import GENES, METADATA, make_study, run_r
from support import ROOT, write_fasta
from support import mrmc as command

import mrmc
from mrmc.community import diversity
from mrmc.community.comparisons import compare_taxa
from mrmc.community.contaminants import screen
from mrmc.community.depth import even_depth
from mrmc.community.groups import Grouping
from mrmc.counts import Counts

pytestmark = [pytest.mark.xdist_group("statistics"), pytest.mark.slow]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    make_study(folder, metadata=METADATA, controls="is blank", title="<b>Gut & soil")
    return folder / "out"


def read(path):
    return pd.read_csv(path, sep="\t")


def test_against_vegan(out):
    script = """x <- t(read.delim("rarefied.tsv", row.names = 1, check.names = FALSE))
        site <- grepl("gut", rownames(x))
        say <- function(v) cat(format(as.vector(v), digits = 10), "\\n"); bray <- vegdist(x)
        say(bray); say(vegdist(x, "jaccard", binary = TRUE)); say(diversity(x))
        a <- adonis2(bray ~ site, permutations = 9999); say(c(a$F[1], a$R2[1], a$`Pr(>F)`[1]))
        say(unlist(anova(betadisper(bray, site, "centroid"))[1, 4:5])); say(kruskal.test(diversity(x), site)$p.value)"""
    folder = out / "statistics"
    *pairs, shannon, adonis, spread, kruskal = (
        np.array(line.split(), float) for line in run_r(script, folder, "vegan")
    )
    for name, theirs in zip(("bray_curtis", "jaccard"), pairs, strict=True):
        assert read(folder / f"{name}.tsv").iloc[:, 1:].to_numpy()[np.triu_indices(12, 1)] == pytest.approx(
            theirs, 1e-5
        )
    assert read(folder / "alpha.tsv")["Shannon"].to_numpy() == pytest.approx(shannon, 1e-5)
    tests = read(folder / "tests.tsv").set_index(["test", "measure"])
    assert set(zip(tests["column"], tests["samples"], strict=True)) == {("site", 12)}
    assert tests.loc["PERMANOVA", "Bray-Curtis"][["statistic", "R2"]].tolist() == pytest.approx(adonis[:2], 1e-5)
    assert tests.loc["PERMANOVA", "Bray-Curtis"]["p"] == pytest.approx(adonis[2], abs=0.006)
    # vegan also takes account of the axes with negative eigenvalues.
    assert tests.loc["PERMDISP", "Bray-Curtis"]["p"] == pytest.approx(spread[1], abs=0.1)
    assert tests.loc["Kruskal-Wallis", "Shannon"]["p"] == pytest.approx(kruskal[0], 1e-5)


def test_only_the_planted_taxon_differs(out):
    found = read(out / "statistics/differences.tsv").query("level == 'genus' and q < 0.05")
    assert found[["taxon", "group", "against"]].to_numpy().tolist() == [["Genus0", "soil", "gut"]]
    assert found["log2 fold change"].item() == pytest.approx(-4, abs=1)


def test_small_groups_and_shallow_samples_take_no_part():
    assert not Grouping.of("x", [*"aaabb", "", "", ""]).can_be_tested
    assert Grouping.of("x", [*"aaabbccc"]).sizes == {"a": 3, "c": 3}
    assert even_depth(np.array([4, 0, 3, 2, 150, 900, 5000, 6000, 7000])) == 900


def test_three_against_three_cannot_be_significant():
    from mrmc.community.comparisons import compare_values

    (test,) = compare_values(Grouping.of("x", [*"aaabbb"]), "Shannon", [1, 2, 3, 4, 5, 6])
    assert test["p"] == pytest.approx(2 / 20)


@pytest.mark.parametrize(("kinds", "samples"), [(1, 1), (1, 6), (2, 3), (3, 6)])
def test_samples_that_are_all_alike_still_get_a_report(tmp_path, kinds, samples):
    files = [write_fasta(tmp_path / f"s{i}.fa", GENES[:kinds] * 100) for i in range(samples)]
    metadata = pd.DataFrame({"site": [*"aaabbb"][:samples]}, [file.stem for file in files])
    mrmc.cluster_reads(files, tmp_path / "out", metadata=metadata)
    assert read(tmp_path / "out/statistics/alpha.tsv")["Richness"].tolist() == [kinds] * samples
    assert not (tmp_path / "out/statistics/tests.tsv").exists()
    assert "NaN" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(("controls", "samples"), [(3, 9), (20, 40)])
def test_prevalence_scores_against_r(tmp_path, controls, samples):
    rng, is_control = np.random.default_rng(0), np.arange(controls + samples) < controls
    table = rng.random((40, len(is_control))) < np.where(is_control, rng.random((40, 1)), rng.random((40, 1)))
    found = screen(Counts(table.shape, *np.nonzero(table), np.ones(table.sum(), int)), is_control)
    scored = [own for own in found.features if own.score is not None]
    script = f"""score <- function(a, b) {{ n <- c({controls}, {samples})
        mid <- phyper(a, n[1], n[2], a + b, FALSE) + dhyper(a, n[1], n[2], a + b) / 2
        cat(tryCatch(prop.test(c(a, b), n, alternative = "greater")$p.value, warning = function(w) mid), "\\n") }}
        {"; ".join(f"score({own.in_controls}, {own.in_samples})" for own in scored)}"""
    assert len(scored) > 20
    assert [own.score for own in scored] == pytest.approx(list(map(float, run_r(script, tmp_path, "stats"))), 1e-5)


def test_contaminants_are_flagged_and_removed_on_request(out, tmp_path):
    assert read(out / "contaminants.tsv").query("contaminant == 'yes'")["sequence"].tolist() == [GENES[11]]
    before = mrmc.load_result(out)
    with pytest.raises(mrmc.UsageError, match="Name another folder"):
        mrmc.make_report(out, remove_contaminants=True)
    mrmc.make_report(out, tmp_path / "clean", remove_contaminants=True)
    mrmc.make_report(tmp_path / "clean")
    after = mrmc.load_result(tmp_path / "clean")
    assert set(before.sequences().values()) - set(after.sequences().values()) == {GENES[11]}
    assert after.fates_table().sum(axis=1).equals(before.fates_table().sum(axis=1))
    assert after.fates_table()["contaminant"]["gut-0"] == 3
    assert GENES[11] not in (tmp_path / "clean/sequences.fasta").read_text()
    assert "contaminants, and removed" in (tmp_path / "clean/report.html").read_text()
    with pytest.raises(mrmc.UsageError, match="marks no sample"):
        mrmc.make_report(out, controls="site")


@pytest.mark.parametrize("kind", ["amplicon", "cluster"])
def test_a_result_of_format_1_gets_its_report_in_place(tmp_path, kind):
    folder = shutil.copytree(ROOT / "tests/stored/format1" / kind, tmp_path / kind)
    (folder / "mine.csv").write_text("id,site\nsample1,a\nsample2,b\n")
    table = (folder / "table.tsv").read_bytes()
    command("report", folder, "--metadata", folder / "mine.csv")
    assert "No sample has the 100 reads" in (folder / "report.html").read_text()
    assert (folder / "table.tsv").read_bytes() == table
    listed = json.loads((folder / "run.json").read_text())["files"]
    assert {path.name for path in folder.iterdir()} == {*listed, "mine.csv"} > {"tree.nwk", "sample_data.tsv"}


@pytest.mark.browser
@pytest.mark.parametrize("width", [390, 1200])
def test_the_page_in_a_browser(out, width):
    assert str(out.parent) not in (out / "report.html").read_text()
    with new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((out / "report.html").as_uri())
        assert page.text_content("h1") == "<b>Gut & soil"
        assert page.locator("figure").count() == page.locator("figure svg").count() == 9
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert "too shallow: faint (4 reads)" in page.text_content("#cohort")
        assert page.locator("#ordination circle").count() == 12

        page.locator("#ordination circle").last.hover()
        assert "(site): soil" in page.text_content("#ordination circle title")

        page.select_option("#distance", "Weighted UniFrac")
        assert "From 12 samples in 2 groups" in page.text_content("#ordination-test")
        page.select_option("#rank", "phylum")
        saved = []
        for kind in "SVG", "TSV":
            with page.expect_download() as download:
                page.click(f"#taxa >> text=Save {kind}")
            saved.append(download.value.path())
        assert "Phylum1</text>" in saved[0].read_text()
        assert read(saved[1]).groupby("Sample")["Reads (%)"].sum().tolist() == pytest.approx([100] * 16, abs=0.01)
        page.fill("#search", "genus7")
        page.click("#features >> text=Copy")
        page.fill("#search", "")
        page.press("#search", "Control+v")
        assert page.input_value("#search") == GENES[7]
        for column in "pH", "id", "(nothing)":
            page.select_option("#by", column)
            assert "NaN" not in page.inner_html("#alpha") + page.inner_html("#ordination")
            assert "PERMANOVA" not in page.text_content("#ordination-test")
        assert not errors


def test_a_sample_with_none_of_the_common_taxa_takes_no_part():
    table = np.zeros((8, 5), int)
    table[1:, :4], table[0, 4] = np.random.default_rng(0).integers(20, 80, (7, 4)), 200
    rows = compare_taxa(Grouping.of("site", [*"aaaabbbb"]), "OTUs", [*"vwxyz"], table)
    assert rows == compare_taxa(Grouping.of("site", [*"aaabbbb"]), "OTUs", [*"vwxyz"], table[1:])
    assert {row["samples"] for row in rows} == {7}
    assert not compare_taxa(Grouping.of("site", [*"aaabbbbb"]), "OTUs", [*"vwxyz"], table)


@pytest.mark.parametrize("seed", range(3))
def test_distances_equal_scikit_bio_s(seed):
    rng, names = np.random.default_rng(seed), [f"OTU{i}" for i in range(30)]
    table = rng.multinomial(50, rng.dirichlet(np.full(30, 0.2), 70))
    table[1] = table[0]
    phylogeny = {"tree": TreeNode.from_linkage_matrix(linkage(rng.random((30, 3)), "average"), names), "taxa": names}
    found = diversity.between(table, phylogeny)
    expected = {
        "Bray-Curtis": beta_diversity("braycurtis", table),
        "Jaccard": beta_diversity("jaccard", table),
        "Unweighted UniFrac": beta_diversity("unweighted_unifrac", table, **phylogeny),
        "Weighted UniFrac": beta_diversity("weighted_unifrac", table, normalized=True, **phylogeny),
    }
    assert list(found) == list(expected)
    for name, matrix in found.items():
        assert matrix.data == pytest.approx(expected[name].data, abs=1e-12)
        assert matrix.data[0, 1] == 0
