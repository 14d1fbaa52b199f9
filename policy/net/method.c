#include "policy/net/method.h"

bool method_echoes(struct slice method)
{
	return slice_equal_caseless(method, SLICE("TRACE")) ||
	       slice_equal_caseless(method, SLICE("TRACK"));
}

bool method_fits_rule(struct slice method)
{
	for (size_t i = 0; i < method.length; i++) {
		char c = method.data[i];
		if (!ascii_is_letter(c) && (i == 0 || (!ascii_is_digit(c) && c != '-' && c != '_')))
			return false;
	}
	return method.length > 0 && !slice_is_listed(method, "CONNECT");
}

bool method_is_known(struct slice method)
{
	return slice_is_listed(method, "WS GET HEAD POST PUT PATCH DELETE OPTIONS QUERY TRACE TRACK "
	                               "PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH");
}
