-- Each of the seven UDFs as a STREAM command, with its result stored under its name. It needs no Jython.
--   pig -x local -param INPUT=reads.fasta -param OUTPUT=out stream.pig
%default WORKER `mrmc-udf --path`
SET opt.multiquery false;
SET textinputformat.record.delimiter '\${line.separator}>';

DEFINE FastaStorage `"$WORKER" FastaStorage`;
DEFINE StringGenerator `"$WORKER" StringGenerator`;
DEFINE TranslateToKmer `"$WORKER" TranslateToKmer 3`;
DEFINE CalculateMinwiseHash `"$WORKER" CalculateMinwiseHash 8 67 3`;
DEFINE GreedyClustering `"$WORKER" GreedyClustering 8 0.75`;
DEFINE CalculatePairwiseSimilarity `"$WORKER" CalculatePairwiseSimilarity 8`;
DEFINE AgglomerativeHierarchicalClustering `"$WORKER" --watched AgglomerativeHierarchicalClustering average 8 0.75`;
-- Pig Latin cannot raise an error with a message from the data, but parseInt does.
DEFINE Fail InvokeForInt('java.lang.Integer.parseInt', 'String');

records = LOAD '$INPUT' USING TextLoader() AS (record:chararray);
-- The delimiter took the mark from every record but a file's first.
fasta = FOREACH records GENERATE REPLACE(record, '^>?', '>');
reads = STREAM fasta THROUGH FastaStorage AS (readid:chararray, d:int, seq:chararray, header:chararray, copies:long);
digits = STREAM (FOREACH reads GENERATE seq, readid) THROUGH StringGenerator AS (seq:chararray, seqid:chararray);
kmers = STREAM digits THROUGH TranslateToKmer AS (seqkmer:chararray, seqid:chararray);
sketches = STREAM kmers THROUGH CalculateMinwiseHash AS (minwise:chararray, seqid:chararray);

-- The last three need all their rows in one task.
together = FOREACH (GROUP sketches ALL) GENERATE FLATTEN(sketches);
greedy = STREAM together THROUGH GreedyClustering AS (seqid:chararray, clusterlabel:chararray);
matrix = STREAM together THROUGH CalculatePairwiseSimilarity AS (similaritymatrix:chararray, seqid:chararray, abundance:long);
rows = FOREACH (GROUP matrix ALL) GENERATE FLATTEN(matrix);
watched = STREAM rows THROUGH AgglomerativeHierarchicalClustering AS (seqid:chararray, clusterlabel:chararray);
-- With --watched, an empty row each second keeps the task alive, and an error comes as a row.
tree = FILTER watched BY seqid IS NOT NULL AND (NOT STARTSWITH(seqid, 'mrmc: ') OR Fail(seqid) == 0);

STORE reads INTO '$OUTPUT/FastaStorage';
STORE digits INTO '$OUTPUT/StringGenerator';
STORE kmers INTO '$OUTPUT/TranslateToKmer';
STORE sketches INTO '$OUTPUT/CalculateMinwiseHash';
STORE greedy INTO '$OUTPUT/GreedyClustering';
STORE matrix INTO '$OUTPUT/CalculatePairwiseSimilarity';
STORE tree INTO '$OUTPUT/AgglomerativeHierarchicalClustering';
