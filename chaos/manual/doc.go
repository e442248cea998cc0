// Package manual tests the documentation: that no Markdown link is dead, and
// that the commands in the README and the first pages of the manual work. It
// has only tests, which import chaos/process and nothing else of the project.
package manual
