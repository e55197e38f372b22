package content

// CountDirs returns the lengths of Dirs and PlaybookDirs, which only grow.
func (x *Index) CountDirs() (dirs, playbookDirs int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.projectDirs), len(x.playbookDirs)
}
