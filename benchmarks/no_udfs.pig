-- The jobs of pig/algorithm3.pig with no UDF: what Pig itself costs. Its labels mean nothing.
%default BLOCKS 2
SET opt.multiquery false;
SET stop.on.failure true;
SET textinputformat.record.delimiter '\${line.separator}>';

R = LOAD '$INPUT' USING TextLoader() AS (record:chararray);
A = FOREACH R GENERATE SUBSTRING(record, 0, INDEXOF(record, '\n')) AS readid,
        SUBSTRING(record, INDEXOF(record, '\n'), (int) SIZE(record)) AS seq, 1L AS copies;
S = FOREACH (FILTER A BY seq IS NOT NULL) GENERATE seq, copies;
F = FOREACH (GROUP S BY seq PARALLEL $BLOCKS) GENERATE group AS seqid, SUM(S.copies) AS abundance;
I = GROUP F ALL;
H = GROUP F BY SIZE(seqid) % $BLOCKS PARALLEL $BLOCKS;
J = FOREACH H GENERATE FLATTEN(F), I.group AS total;
K = FOREACH (GROUP J ALL) GENERATE FLATTEN(J) AS (seqid, abundance, clusterlabel);
L = FOREACH I GENERATE FLATTEN(F) AS (seqid, clusterlabel);
M = FOREACH (JOIN A BY seq LEFT OUTER, K BY seqid) GENERATE readid, clusterlabel;
N = FOREACH (JOIN A BY seq LEFT OUTER, L BY seqid) GENERATE readid, clusterlabel;
STORE M INTO '$OUTPUT1';
STORE N INTO '$OUTPUT2';
