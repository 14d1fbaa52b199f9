/*
 * For each line "HOST SERVICE REGION" of its input, prints two digits: whether keymoat would sign
 * for that scope on that host, and whether it accepts aws@HOST.
 */
#include "policy/secrets/aws.h"

#include <stdio.h>

int main(void)
{
	for (char name[256], service[64], region[64];
	     scanf("%255s %63s %63s", name, service, region) == 3;) {
		char url[sizeof "https://" + sizeof name];
		struct error error = {0};
		struct host host;

		if (!host_parse(slice_of(name), &host))
			return 1;
		snprintf(url, sizeof url, "https://%s", name);
		struct aws_endpoint endpoint = aws_endpoint_of(&host);
		printf("%d%d\n", aws_endpoint_takes(&endpoint, slice_of(service), slice_of(region)),
		       aws_check_narrowing(slice_of(url), &error));
	}
	return 0;
}
