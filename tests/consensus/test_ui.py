"""`mrmc ui`, in Chromium and from clients that must be kept out."""

import io
import shlex
import shutil
import subprocess
import zipfile
from urllib.parse import urlsplit

import psutil
import pytest
from browser import new_page
from playwright.sync_api import expect
from support import MRMC, ROOT, mrmc

from mrmc.launcher.ui.form import file_names
from mrmc.launcher.ui.server import make_app

EXAMPLES = ROOT / "examples" / "consensus"

# A first run compiles, and the machine may be busy.
expect.set_options(timeout=180_000)


@pytest.fixture
def server():
    with subprocess.Popen([MRMC, "ui", "--no-browser"], stdout=subprocess.PIPE, text=True) as process:
        yield psutil.Process(process.pid), process.stdout.readline().split()[1]
        process.terminate()


@pytest.fixture
def page(server):
    with new_page() as page:
        page.goto(server[1])
        yield page


@pytest.mark.browser
def test_choose_run_browse_and_download(page, tmp_path):
    page.set_input_files("#table", EXAMPLES / "expression.tsv")
    page.set_input_files("#annotations", EXAMPLES / "samples.tsv")
    page.fill("#k", "3")
    page.check("[name=algorithm][value=pam]")
    page.select_option("#null", "no")
    command = "mrmc consensus expression.tsv -o result --annotations samples.tsv --k 3 --algorithm kmeans,pam --no-null"
    expect(page.locator("#command")).to_have_text(command)
    page.click("#begin")
    expect(page.locator("#state")).to_have_text("done")
    page.reload()
    expect(page.frame_locator("#report").locator("#verdict")).to_contain_text("Best k: 3")
    with page.expect_download() as download:
        page.click("#download")
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    mrmc(*shlex.split(command)[1:], "--no-report", cwd=tmp_path)
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.read("result/k3/heatmap.tsv") == (tmp_path / "result/k3/heatmap.tsv").read_bytes()


@pytest.mark.browser
def test_paste_fail_and_cancel(page, server):
    page.click("#begin")
    expect(page.locator("#problem")).to_have_text("Choose a table, or paste one.")
    page.fill("#pasted", "gene\ta\tb\ng1\t1\t2\ng2\t3\t<b>4</b>\n")
    page.click("#begin")
    expect(page.locator("#state")).to_have_text("failed")
    expect(page.locator("#log")).to_contain_text("pasted.tsv, line 3, column 'b': '<b>4</b>' is not a number")
    page.fill("#pasted", (EXAMPLES / "expression.tsv").read_text())
    page.fill("#subsamples", "20000")
    page.fill("#k", "2-20")
    page.click("#begin")
    expect(page.locator("#log")).to_contain_text("30 samples, 60 features")
    page.click("#cancel")
    expect(page.locator("#state")).to_have_text("cancelled")
    assert not server[0].children()


def test_it_listens_on_loopback_only(server):
    process, address = server
    assert {tuple(one.laddr) for one in process.net_connections()} == {("127.0.0.1", urlsplit(address).port)}


def test_others_are_kept_out(tmp_path):
    runs = []
    client = make_app("secret", runs, tmp_path, None).test_client()
    assert client.get("/secret/").status_code == 200
    for path in ("/", "/runs", "/secre/", "/wrong/runs", "/secret"[:-1] + "é/"):
        refusal = client.get(path)
        assert (refusal.status_code, "secret" in refusal.text) == (403, False)
    for headers in ({"Host": "other.test"}, {"Origin": "http://localhost:1"}, {"Origin": "null"}):
        form = {"table": (io.BytesIO(b"x"), "x.tsv"), "algorithm": "kmeans", "linkage": "average"}
        assert client.post("/secret/runs", data=form, headers=headers).status_code == 403
    form = {"table": (io.BytesIO(b"x"), "x.py"), "algorithm": "x.py:f", "linkage": "average"}
    assert client.post("/secret/runs", data=form).status_code == 400
    assert not runs


def test_file_names_are_never_paths_options_or_clashes():
    assert file_names({"table": "../../a b.tsv", "annotations": "C:\\x\\a b.tsv", "samples": "--force"}) == {
        "table": "a b.tsv",
        "annotations": "annotations_a b.tsv",
        "samples": "samples_--force",
    }
