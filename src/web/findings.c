/* What `ioledger explain` says of the whole trace, each with the view that shows it. */
#include "explain/explain.h"
#include "web/routes.h"

struct error *answer_findings(const struct call *call)
{
	const struct selection everything = { 0 };
	AUTO(explanation_free) struct explanation *explanation = NULL;
	TRY(explanation_make(call->session->dataset, &everything, EVERY_TOPIC, &explanation));
	fputs("[", call->body);
	vector_for_each(finding, &explanation->findings) {
		AUTO_FREE char *query = NULL;
		TRY(state_as_query(&finding->selection, &finding->arrangement, &query));
		put_shown(call->body, finding > explanation->findings.items ? ",{" : "{",
			  "headline", finding->headline);
		put_shown(call->body, ",", "evidence", finding->evidence);
		put_exact(call->body, ",", "query", query);
		fputs("}", call->body);
	}
	fputs("]", call->body);
	return NULL;
}
