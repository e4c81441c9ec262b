"""Pig scripts, the Jython bridge and the runtime's pom.xml."""
