# Snakemake reads this file on every run. A job that was cut off is simply run again:
# outputs are written atomically, and training resumes from its last epoch.
rerun-incomplete: true
