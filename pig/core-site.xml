<?xml version="1.0" encoding="UTF-8"?>
<!-- Hadoop's file shell does not start without a file of this name. One in HADOOP_CONF_DIR comes first. -->
<configuration/>
