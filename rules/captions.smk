"""What `snakemake --report` shows of the paper's files: their categories, labels and captions."""

from rescueaudit.reporting.contents import section_files
from rescueaudit.reporting.topics import topic


report: "captions/study.rst"


def listed(path, category, subcategory=None):
    """Output: a file that Snakemake's report lists. The rule gives its caption as the parameter `about`."""
    labels = {"Name": path.stem, "Format": path.suffix[1:]}
    return report(str(path), "captions/about.rst", category, subcategory, labels=labels)


def captioned(section):
    paths = section_files(section, LAYOUT.results)
    return [listed(path, topic(section).title, path.parent.name.capitalize()) for path in paths]
