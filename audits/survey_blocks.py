"""A claim about a population, certified from fresh blocks of one real table.

    python audits/write_tables.py
    repaudit check audits/survey_blocks.py --data audits/data/survey.csv --resample blocks

Two polls of 40 women report their mean age, rounded to a shared random grid. The claim is that
they report the same number at least 70% of the time. It is modest because no row is used twice:
6,366 rows make only 79 pairs.

The certificate needs independent rows. Each row here is the answer of a different woman. Many
rows are equal all the same, and the report notes it: the questions have only a few answers each.
The population is that of the magazine's readers who chose to reply.
"""

n = 40
rho = 0.3


def algorithm(data, rng, width=12):
    offset = rng.uniform(0, width)
    return offset + width * round((data["age"].mean() - offset) / width)
