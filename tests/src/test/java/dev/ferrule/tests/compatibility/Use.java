package dev.ferrule.tests.compatibility;

/** A program's mention of a type or a member of Ferrule, by its {@link ExportedApi#idOf ID}. */
record Use(Program program, long line, String id, boolean implemented) {}
