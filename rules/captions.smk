"""What `snakemake --report` shows of the paper's files: their categories, labels and captions."""

from rescueaudit.reporting.contents import section_files
from rescueaudit.reporting.topics import topic


report: "captions/study.rst"


def captioned(section):
    """Output: a section's files. The rule gives their caption as its parameter `about`."""
    return [
        report(
            str(path),
            caption="captions/about.rst",
            category=topic(section).title,
            subcategory=path.parent.name.capitalize(),
            labels={"Name": path.stem, "Format": path.suffix[1:]},
        )
        for path in section_files(section, LAYOUT.results)
    ]
