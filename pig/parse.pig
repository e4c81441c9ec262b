-- Turns read files that are already on the cluster into staged FASTA (udfs/staged.py), a file per task.
-- INPUT is a folder with a one-line file for each: the sample's label, the file, and the file to write.
SET mrmc.worker '$WORKER';
SET mrmc.version '$VERSION';
SET pig.splitCombination false;
SET mapreduce.map.speculative false;
SET io.file.buffer.size 65536;
REGISTER '$PARSER' USING jython;

Files = LOAD '$INPUT' AS (label:chararray, source:chararray, target:chararray);
Parsed = FOREACH Files GENERATE label, ParseFile(label, source, target);
STORE Parsed INTO '$OUTPUT';
