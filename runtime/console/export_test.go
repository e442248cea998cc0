package console

// Actions lists each page of a signed-in user as its path, and each form as its page's path, # and its name.
func Actions() (actions []string) {
	for path, page := range routes {
		if page.access == anyone {
			continue
		}
		actions = append(actions, path)
		for name := range page.forms {
			actions = append(actions, path+"#"+name)
		}
	}
	return actions
}
