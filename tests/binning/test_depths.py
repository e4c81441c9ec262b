import pytest

from mrmc.binning.depths import depths_in_table
from mrmc.texts import Texts


@pytest.mark.parametrize(
    "text",
    [
        "001\t2.5\nNA first\t40\n",
        "\ufeffRun 7;\r\n;\r\ncontig;depth\r\nNA;40\r\n001;2,5\r\n",
        "Contigs\tStatistics\t\ncontigName\tcontigLen\ttotalAvgDepth\n001\t900\t2.5\nother\t1\t1\nNA\t800\t40\n",
        '"#rname","endpos","MeanDepth"\n"001",900,2.5\n"NA",800,4e1',
    ],
)
def test_depths_as_people_save_them(tmp_path, text):
    (tmp_path / "depths").write_bytes(text.encode())
    assert depths_in_table(tmp_path / "depths", Texts.of(["001", "NA"])).tolist() == [2.5, 40]
