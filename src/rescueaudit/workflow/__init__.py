"""What the Snakemake rules need from the library. Nothing here imports Snakemake."""
