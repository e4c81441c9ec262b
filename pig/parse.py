# The UDF of parse.pig: pipes a file from any of Hadoop's file systems through a worker, and back.
from java.io import File, IOException
from java.lang import ProcessBuilder, Thread
from java.nio.file import Files
from java.util import UUID
from java.util.concurrent import Callable, FutureTask, TimeUnit
from org.apache.hadoop.fs import Path
from org.apache.hadoop.io import IOUtils
from org.apache.pig.impl.util import UDFContext
from org.apache.pig.tools.pigstats import PigStatusReporter


class Copy(Callable):
    def __init__(self, source, target, job):
        self.arguments, self.task = (source, target, job, True), FutureTask(self)
        Thread(self.task).start()

    def call(self):
        IOUtils.copyBytes(*self.arguments)


@outputSchema("tally:chararray")
def ParseFile(label, source, target):
    job = UDFContext.getUDFContext().getJobConf()
    source, target = Path(source), Path(target)
    if source.getFileSystem(job).isDirectory(source):
        raise IOException("mrmc: %s is a folder. Name the files in it." % source.toString())
    # Pig skips names that start with an underscore, so a failed attempt leaves nothing that it would read.
    draft, files = Path(target.getParent(), "_%s" % UUID.randomUUID()), target.getFileSystem(job)
    reads, said = source.getFileSystem(job).open(source), File.createTempFile("mrmc", None)
    command = [job.get("mrmc.worker"), "--expect=" + job.get("mrmc.version"), "ParseFile", "--", label]
    worker = ProcessBuilder(command).redirectError(said).start()
    copies = [Copy(reads, worker.getOutputStream(), job), Copy(worker.getInputStream(), files.create(draft), job)]
    while not worker.waitFor(1, TimeUnit.SECONDS):
        PigStatusReporter.getInstance().progress()
    lines = list(Files.readAllLines(said.toPath()))
    last = lines[-1] if lines else "mrmc: The Python worker ended with status %d." % worker.exitValue()
    said.delete()
    if worker.exitValue():
        raise IOException(last.replace("/dev/stdin", source.toString()))
    for copy in copies:
        copy.task.get()  # raises if the file was not read or written to its end
    if not files.rename(draft, target) and not files.exists(target):
        raise IOException("mrmc: Cannot write %s." % target)
    return last
