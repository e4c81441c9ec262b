-- Each of the seven UDFs through the Jython bridge, with its result stored under its name.
--   pig -x local -param INPUT=reads.fasta -param OUTPUT=out bridge.pig
%default BRIDGE `mrmc-udf --bridge`
SET mrmc.fasta '$INPUT';
REGISTER '$BRIDGE' USING jython AS mrmc;
SET opt.multiquery false;
SET textinputformat.record.delimiter '\${line.separator}>';

records = LOAD '$INPUT' USING TextLoader() AS (record:bytearray);
reads = FOREACH records GENERATE FLATTEN(mrmc.FastaStorage(record));
digits = FOREACH reads GENERATE FLATTEN(mrmc.StringGenerator(seq, readid));
kmers = FOREACH digits GENERATE FLATTEN(mrmc.TranslateToKmer(seq, seqid, 3));
sketches = FOREACH kmers GENERATE FLATTEN(mrmc.CalculateMinwiseHash(seqkmer, seqid, 8, 67, 3));
together = GROUP sketches ALL;
greedy = FOREACH together GENERATE FLATTEN(mrmc.GreedyClustering(sketches, 8, 0.75));
matrix = FOREACH together GENERATE FLATTEN(mrmc.CalculatePairwiseSimilarity(sketches, sketches, 8));
tree = FOREACH (GROUP matrix ALL) GENERATE FLATTEN(mrmc.AgglomerativeHierarchicalClustering(matrix, 'average', 8, 0.75));

STORE reads INTO '$OUTPUT/FastaStorage';
STORE digits INTO '$OUTPUT/StringGenerator';
STORE kmers INTO '$OUTPUT/TranslateToKmer';
STORE sketches INTO '$OUTPUT/CalculateMinwiseHash';
STORE greedy INTO '$OUTPUT/GreedyClustering';
STORE matrix INTO '$OUTPUT/CalculatePairwiseSimilarity';
STORE tree INTO '$OUTPUT/AgglomerativeHierarchicalClustering';
