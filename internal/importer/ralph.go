package importer

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// readRalph reads prd.json. Ralph takes the open story with the lowest
// priority number first, so that is the tasks' order.
func readRalph(imp *Import, s *source) error {
	var prd struct {
		Project, ProjectName, Name, Title     text
		SnakeName                             text `json:"project_name"`
		UserStories, Stories, Features, Tasks []record
		Snake                                 []record `json:"user_stories"`
	}
	var into any = &prd
	if bytes.HasPrefix(bytes.TrimSpace(s.text), []byte("[")) {
		into = &prd.Stories
	}
	if err := s.decode(into); err != nil {
		return err
	}
	imp.Plan.Title = string(cmp.Or(prd.Title, prd.Project, prd.ProjectName, prd.SnakeName, prd.Name))
	stories := slices.Concat(prd.UserStories, prd.Snake, prd.Stories, prd.Features, prd.Tasks)
	slices.SortStableFunc(stories, func(a, b record) int { return cmp.Compare(rank(a.Priority), rank(b.Priority)) })
	for i := range stories {
		imp.Plan.Tasks = append(imp.Plan.Tasks, imp.task(&stories[i]))
	}
	return nil
}

// rank orders priorities written as 1, "P1" or "high". One that is missing comes last.
func rank(priority text) float64 {
	word := strings.ToLower(string(priority))
	if i := slices.Index([]string{"critical", "high", "medium", "low"}, word); i >= 0 {
		return float64(i)
	}
	if n, err := strconv.ParseFloat(strings.TrimPrefix(word, "p"), 64); err == nil {
		return n
	}
	return math.Inf(1)
}
